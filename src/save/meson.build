core_sources += files(
  'desk.c',
  'draft.c',
  'proposal.c',
  'removals.c',
  'sequence.c',
  'syntax.c',
)
