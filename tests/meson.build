cmocka = dependency('cmocka', required: get_option('tests'))
bats = find_program('bats', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

fs = import('fs')
samples = meson.current_source_dir() / 'samples'
program_path = meson.project_build_root() / 'src' / 'entryfs'
test_environment = {'ENTRYFS': program_path, 'SAMPLES_DIR': samples}
test_arguments = ['-DSAMPLES_DIR="@0@"'.format(samples),
                  '-DENTRYFS_PROGRAM="@0@"'.format(program_path),
                  '-DFAKE_CLOCK_PROGRAM="@0@"'.format(meson.current_build_dir() / 'entryfs')]
# Test code runs for less time than it would take to optimise, which fortifying needs.
test_arguments += '-U_FORTIFY_SOURCE'
test_options = ['optimization=0']
test_timeout = 600
# The longest start first.
priorities = {'owners': 4, 'programs': 3, 'fault': 2, 'mount': 1, 'unit': 0}

# support/fake_clock.c stands in front of the clock seam.
clock_seam = []
foreach function : ['now', 'monotonic', 'sleep', 'wait']
  clock_seam += '-Wl,--wrap=clock_' + function
endforeach

# support/small_cache.c stands in front of the text cache's limits.
cache_seam = ['-Wl,--wrap=cache_limits']

support_sources = run_command('find', 'support', '-name', '*.c', check: true).stdout().split()
support = declare_dependency(
  link_with: static_library('test-support', support_sources, c_args: test_arguments,
                            dependencies: [core, cmocka], override_options: test_options),
  include_directories: include_directories('.'), compile_args: test_arguments,
  link_args: clock_seam + cache_seam + ['-Wl,--undefined=fake_clock_reset',
                                        '-Wl,--undefined=__wrap_cache_limits'],
  dependencies: [core, cmocka])

# The program's own objects once more, linked with the clock that a test can move, with the
# text cache that it can shrink, memory that can run out, and the flaws of another libfuse.
fake_clock_program = executable(
  'entryfs', 'support/fake_clock.c', 'support/fake_clock_poll.c', 'mount/flawed_libfuse.c',
  'support/small_cache.c', 'mount/scarce_memory.c',
  objects: entryfs.extract_all_objects(recursive: false),
  link_args: clock_seam + cache_seam + [
    '-Wl,--wrap=poll', '-Wl,--wrap=ppoll', '-Wl,--wrap=fuse_session_process_buf', '-Wl,--wrap=fuse_session_mount',
    '-Wl,--wrap=entry_wake', '-Wl,--wrap=malloc', '-Wl,--wrap=calloc'],
  dependencies: [core, dependency('fuse3')])

# Fault tests stand between the store and every function of the I/O seam.
seam = run_command('sed', '-n', 's/^[a-z].* \(io_[a-z_]*\)(.*/-Wl,--wrap=\\1/p',
                   files('../src/base/io.h'), check: true).stdout().split()
# And every function that allocates.
seam += run_command('sed', '-n', 's/^WRAP([^,]*, \([a-z0-9_]*\),.*/-Wl,--wrap=\\1/p',
                    files('fault/allocator.c'), check: true).stdout().split()
# They fork thousands of times, and each fork copies the page tables of ASan's quarantine.
fault_environment = test_environment + {'ASAN_OPTIONS': 'quarantine_size_mb=8'}
fault_sources = run_command('find', 'fault', '-name', '*.c', '!', '-name', 'test_*',
                            check: false).stdout().split()
fault_support = declare_dependency(
  link_with: static_library('fault-support', fault_sources, dependencies: support,
                            override_options: test_options),
  link_args: seam, dependencies: support)

# Tests are found, not listed, so that none is forgotten. tools/test reconfigures on every run.
foreach suite : ['unit', 'mount', 'fault']
  foreach source : run_command('find', suite, '-name', 'test_*.c', check: false).stdout().split()
    name = suite + '_' + fs.stem(source).substring(5)
    test(name,
         executable(name, source, dependencies: suite == 'fault' ? fault_support : support,
                    override_options: test_options),
         suite: suite, env: suite == 'fault' ? fault_environment : test_environment,
         depends: [entryfs, fake_clock_program], timeout: test_timeout,
         priority: priorities[suite])
  endforeach
endforeach

if bats.found()
  foreach suite : ['programs', 'owners']
    foreach source : run_command('find', suite, '-name', '*.bats', check: false).stdout().split()
      test(fs.stem(source), bats, args: ['--tap', '--print-output-on-failure', files(source)],
           suite: suite, env: test_environment, depends: entryfs, timeout: test_timeout,
           priority: priorities[suite])
    endforeach
  endforeach
endif

subdir('bench')
