project('entryfs', 'c', version: '0.1.0', meson_version: '>= 0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized',
                          'b_pie=true'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
                      '-DENTRYFS_VERSION="@0@"'.format(meson.project_version()),
                      cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wstrict-prototypes',
                                                 '-Wmissing-prototypes', '-Wwrite-strings',
                                                 '-Wformat-security', '-Wvla', '-Wundef'),
                      language: 'c')

# Assertions are for test builds only.
if not get_option('tests').enabled()
  add_project_arguments('-DNDEBUG', language: 'c')
endif

# Debian's hardening. Fortifying needs the optimiser and hides calls from the sanitizers; a level
# that the compiler or the packager has chosen stands.
hardening = cc.get_supported_arguments(
  '-fstack-protector-strong', '-fstack-clash-protection',
  {'x86_64': '-fcf-protection', 'aarch64': '-mbranch-protection=standard'}.get(
    host_machine.cpu_family(), []))
if (get_option('optimization') not in ['0', 'plain'] and get_option('b_sanitize') == 'none' and
    cc.get_define('_FORTIFY_SOURCE', args: '-O2') == '')
  hardening += ['-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2']
endif
add_project_arguments(hardening, language: 'c')
add_project_link_arguments('-Wl,-z,relro', '-Wl,-z,now', language: 'c')

subdir('src')
subdir('docs/man')
subdir('tools/install')
if not get_option('tests').disabled()
  subdir('tests')
endif
