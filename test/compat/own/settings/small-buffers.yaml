about: A fleet whose settings and snippets were made for buffers of 4k is applied as a whole.
config:
  proxy-buffering: "on"
  proxy-busy-buffers-size: 8k
  proxy-max-temp-file-size: 16k
  http-snippet: "proxy_temp_file_write_size 8k; proxy_buffers 8 4k; fastcgi_buffers 8 4k;"
  location-snippet: "proxy_buffers 4 8k; more_set_headers 'X-Applied: yes';"
  global-auth-url: http://auth.default.svc.cluster.local:8080/
  global-auth-snippet: "proxy_buffers 4 4k;"
services: [{name: web, replies: [{body: "{200000 bytes}"}]}, {name: auth, port: 8080}]
ingresses: [{name: shop}]
requests:
- url: http://shop.example.com/
  want: {status: 200, body: "{200000 bytes}", headers: {X-Applied: "yes"}, calls: {auth: {count: 1}}, log: "!~ buffers|temp.file"}
