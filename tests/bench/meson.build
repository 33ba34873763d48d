executable('entryfs-bench',
           'corpus.c', 'dialects.c', 'files.c', 'free_memory.c', 'main.c', 'mounting.c', 'process.c', 'report.c',
           'row_bulk.c', 'row_commit.c', 'row_database.c', 'row_git.c', 'row_growth.c', 'row_histories.c', 'row_idle.c',
           'row_latency.c', 'row_limits.c', 'row_load.c', 'row_memory.c', 'row_pages.c',
           'row_first.c', 'row_read.c', 'row_save.c', 'row_search.c', 'row_stream.c', 'samples.c', 'usage.c',
           'row_versions.c', 'row_wait.c',
           c_args: ['-DENTRYFS_PROGRAM="@0@"'.format(program_path),
                    '-DNODE_SCRIPT="@0@"'.format(meson.current_source_dir() / 'node_save.js')],
           include_directories: include_directories('..'), dependencies: core)
