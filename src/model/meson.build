core_sources += files(
  'changeset.c',
  'complete.c',
  'conflict_copy.c',
  'entry.c',
  'file.c',
  'image.c',
  'merge_file.c',
  'merge_tree.c',
  'name.c',
  'naming.c',
  'redact.c',
  'resolve.c',
)
