core_sources += files(
  'file_meta.c',
  'journal.c',
  'paths.c',
  'reader.c',
  'rejected.c',
  'schema.c',
  'settings.c',
  'state_db.c',
  'versions.c',
)
