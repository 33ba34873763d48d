core_sources += files(
  'changeset.c',
  'complete.c',
  'entry.c',
  'file.c',
  'image.c',
  'merge_file.c',
  'name.c',
  'naming.c',
  'redact.c',
  'resolve.c',
)
