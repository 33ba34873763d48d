libraries = [dependency('threads'), dependency('sqlite3'), dependency('libcjson'),
             dependency('libutf8proc'), dependency('nettle'), dependency('libxxhash'),
             dependency('libzip'), dependency('libzstd'), dependency('libpcre2-8'),
             dependency('uuid'), dependency('yaml-0.1'), dependency('msgpack-c', 'msgpack')]
includes = include_directories('.')

# Everything below the FUSE adapter, so that unit tests can link it.
core_sources = []
foreach layer : ['base', 'json', 'format', 'model', 'state', 'backend', 'store', 'save', 'ops']
  subdir(layer)
endforeach
core = declare_dependency(
  link_with: static_library('entryfs-core', core_sources, include_directories: includes,
                            dependencies: libraries),
  include_directories: includes, dependencies: libraries)

program_sources = []
subdir('fs')
subdir('daemon')
subdir('cli')
entryfs = executable('entryfs', program_sources, c_args: '-DFUSE_USE_VERSION=35',
                     dependencies: [core, dependency('fuse3', version: '>= 3.10')], install: true)
