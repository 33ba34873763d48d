core_sources += files(
  'diagnose.c',
  'edit.c',
  'layout.c',
  'repeat.c',
  'scanner.c',
  'secret.c',
  'splice.c',
  'strict.c',
  'string.c',
  'token.c',
  'unordered.c',
  'value.c',
)
