core_sources += files(
  'state_db.c',
)
