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
configure_file(input: 'entryfs@.service.in', output: 'entryfs@.service',
               configuration: {'program': (prefix / get_option('bindir') / 'entryfs').replace('%', '%%')},
               install_dir: (prefix == '/usr' ? 'lib' : datadir) / 'systemd/user')

install_subdir(meson.project_source_root() / 'docs', strip_directory: true,
               exclude_directories: 'man', install_dir: datadir / 'doc/entryfs')
