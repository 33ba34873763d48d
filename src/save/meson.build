core_sources += files(
  'codec_json.c',
  'draft.c',
  'draft_state.c',
  'recent_unlinks.c',
  'save_manager.c',
  'session_cache.c',
  'submit.c',
  'validate.c',
)
