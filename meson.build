project('entryfs', 'c', version: '0.1.0', meson_version: '>= 0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
                      '-DENTRYFS_VERSION="@0@"'.format(meson.project_version()),
                      cc.get_supported_arguments('-Wconversion', '-Wshadow', '-Wstrict-prototypes',
                                                 '-Wmissing-prototypes', '-Wwrite-strings',
                                                 '-Wformat-security', '-Wvla', '-Wundef'),
                      language: 'c')

subdir('src')
if not get_option('tests').disabled()
  subdir('tests')
endif
