core_sources += files(
  'draft.c',
  'draft_state.c',
  'recent_unlinks.c',
  'save_manager.c',
  'session_cache.c',
  'submit.c',
  'syntax.c',
  'validate.c',
)
