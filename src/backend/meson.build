core_sources += files(
  'file/access.c',
  'file/fingerprint.c',
  'file/load.c',
  'file/owner_lock.c',
  'file/parse.c',
  'file/publish.c',
  'file/reload.c',
  'file/rescue.c',
  'file/serialize.c',
  'file/watch.c',
  'sqlite/table_reader.c',
)
