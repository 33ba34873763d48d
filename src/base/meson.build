core_sources += files(
  'blob.c',
  'buffer.c',
  'error.c',
  'file.c',
  'io.c',
  'map.c',
  'memory.c',
  'moment.c',
  'text.c',
  'utf8.c',
)
