core_sources += files(
  'bases.c',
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
