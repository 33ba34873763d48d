core_sources += files(
  'draft.c',
  'prepare.c',
  'recent_unlinks.c',
  'save_manager.c',
  'session_sequence.c',
  'syntax.c',
)
