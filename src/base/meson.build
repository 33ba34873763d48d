core_sources += files(
  'blob.c',
  'buffer.c',
  'error.c',
  'file.c',
  'heap.c',
  'io.c',
  'map.c',
  'memory.c',
  'text.c',
  'time.c',
  'utf8.c',
  'work_queue.c',
)
