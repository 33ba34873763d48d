core_sources += files(
  'codec_json.c',
  'draft.c',
  'draft_state.c',
  'inherit.c',
  'last_seen.c',
  'process.c',
  'recent_unlinks.c',
  'save_base.c',
  'save_manager.c',
  'session_cache.c',
  'submit.c',
  'validate.c',
)
