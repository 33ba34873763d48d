datadir = get_option('datadir')

install_data('completion.bash', rename: 'entryfs',
             install_dir: datadir / 'bash-completion/completions')
install_data('completion.zsh', rename: '_entryfs',
             install_dir: datadir / get_option('zsh_completions'))
install_data('completion.fish', rename: 'entryfs.fish',
             install_dir: datadir / 'fish/vendor_completions.d')

# Packages use /usr/lib. systemd also looks in the data directory, which is the only place it looks
# under ~/.local.
prefix = get_option('prefix')
unit_dir = (prefix == '/usr' ? 'lib' : datadir) / 'systemd/user'
foreach unit : ['entryfs@.service', 'entryfs-histories.service', 'entryfs-sync@.service']
  configure_file(input: unit + '.in', output: unit,
                 configuration: {'program': (prefix / get_option('bindir') / 'entryfs').replace('%', '%%')},
                 install_dir: unit_dir)
endforeach
install_data('entryfs-histories.timer', 'entryfs-sync@.timer', install_dir: unit_dir)

install_subdir(meson.project_source_root() / 'docs', strip_directory: true,
               exclude_directories: 'man', install_dir: datadir / 'doc/entryfs')
