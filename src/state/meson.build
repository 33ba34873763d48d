core_sources += files(
  'paths.c',
  'reader.c',
  'state_db.c',
)
