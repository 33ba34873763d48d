program_sources += files(
  'control_server.c',
  'control_socket.c',
  'daemon.c',
  'mount_table.c',
  'mountpoint.c',
  'process.c',
  'unmount.c',
)
