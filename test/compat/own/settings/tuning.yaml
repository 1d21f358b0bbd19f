about: No answer shows these settings. NGINX loads each as its directive, and still serves.
config:
  grpc-buffer-size-kb: 64
  proxy-buffer-size: 4k
  proxy-buffers-number: 9
  proxy-busy-buffers-size: 12k
  proxy-max-temp-file-size: 77m
  reuse-port: false
  disable-ipv6: true
  ssl-dh-param: default/parameters
  ssl-early-data: true
  ssl-session-cache-size: 3m
  worker-cpu-affinity: auto
  max-worker-open-files: 999
  enable-multi-accept: true
  enable-aio-write: false
  map-hash-bucket-size: 1024
  proxy-headers-hash-bucket-size: 256
  proxy-headers-hash-max-size: 2048
  server-name-hash-bucket-size: 1024
  server-name-hash-max-size: 65536
  variables-hash-bucket-size: 512
  variables-hash-max-size: 8192
directives:
- grpc_buffer_size 64k
- proxy_buffers 9 4k;
- proxy_busy_buffers_size 12k;
- proxy_max_temp_file_size 77m;
- "!~ reuseport"
- '!~ listen \['
- "~ ssl_dhparam "
- ssl_early_data on;
- "~ ssl_session_cache .*:3m;"
- worker_cpu_affinity auto;
- worker_rlimit_nofile 999;
- multi_accept on;
- "!~ aio_write on"
- map_hash_bucket_size 1024;
- proxy_headers_hash_bucket_size 256;
- proxy_headers_hash_max_size 2048;
- server_names_hash_bucket_size 1024;
- server_names_hash_max_size 65536;
- variables_hash_bucket_size 512;
- variables_hash_max_size 8192;
services: [web]
ingresses: [{name: shop}]
manifests: |
  apiVersion: v1
  kind: Secret
  metadata: {name: parameters}
  stringData:
    dhparam.pem: |
      -----BEGIN DH PARAMETERS-----
      MIIBCAKCAQEA//////////+t+FRYortKmq/cViAnPTzx2LnFg84tNpWp4TZBFGQz
      +8yTnc4kmz75fS/jY2MMddj2gbICrsRhetPfHtXV/WVhJDP1H18GbtCFY2VVPe0a
      87VXE15/V8k1mE8McODmi3fipona8+/och3xWKE2rec1MKzKT0g6eXq8CrGCsyT7
      YdEIqUuyyOP7uWrat2DX9GgdT0Kj3jlN9K5W7edjcrsZCwenyO4KbXCeAvzhzffi
      7MA0BM0oNC9hkXL+nOmFg/+OTxIy7vKBg8P+OxtMb61zO7X8vC7CIAXFjvGDfRaD
      ssbzSibBsu/6iGtCOGEoXJf//////////wIBAg==
      -----END DH PARAMETERS-----
requests:
- {url: "https://shop.example.com/", want: {status: 200}}
