std = "ngx_lua"
max_line_length = 140
exclude_files = { "bin", "dist", "out" }
read_globals = { ngx = { fields = { "run_worker_thread" } } } -- Newer than the list that luacheck has.
