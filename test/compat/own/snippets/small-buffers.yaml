about: Snippets whose sizes were made for NGINX's buffers of 4k go on working beside the larger default.
config: {allow-snippet-annotations: "true", annotations-risk-level: Critical, proxy-buffering: "on"}
services: [{name: web, replies: [{body: "{200000 bytes}"}]}, {name: auth, port: 8080}]
ingresses:
- {name: busy, annotations: {configuration-snippet: "proxy_busy_buffers_size 8k;"}}
- {name: small, annotations: {configuration-snippet: "proxy_buffers 8 4k;"}}
- {name: file, annotations: {configuration-snippet: "proxy_max_temp_file_size 16k;"}}
- {name: write, annotations: {server-snippet: "proxy_temp_file_write_size 8k;"}}
- {name: fastcgi, annotations: {server-snippet: "fastcgi_buffers 8 8k; location /a { fastcgi_buffers 4 4k; }"}}
- {name: grpc, annotations: {configuration-snippet: "grpc_buffer_size 8k; fastcgi_buffer_size 8k;"}}
- {name: php, annotations: {backend-protocol: FCGI, configuration-snippet: "fastcgi_buffers 16 4k;"}}
- {name: mixed, annotations: {proxy-busy-buffers-size: 12k, configuration-snippet: "proxy_buffers 4 4k;"}}
- {name: guarded, annotations: {auth-url: "http://auth.default.svc.cluster.local:8080/", auth-snippet: "proxy_buffers 4 8k;"}}
requests:
- {url: "http://busy.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://small.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://file.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://write.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://fastcgi.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://grpc.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://php.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://mixed.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://guarded.example.com/", want: {status: 200, body: "{200000 bytes}"}}
