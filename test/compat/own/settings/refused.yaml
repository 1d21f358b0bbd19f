about: With no earlier settings to go back to, only those that NGINX refuses are left out.
config:
  ssl-ciphers: NO-SUCH-CIPHER
  server-tokens: true
  http-snippet: map $http_x_role $role { user 1; default 0; }
  location-snippet: more_set_headers "X-Role:$role";
certificates: [{name: shop, hosts: [shop.example.com]}]
services: [web]
ingresses: [{name: shop, tls: shop}]
requests:
- url: https://shop.example.com/
  headers: {X-Role: user}
  want: {status: 200, headers: {X-Role: 1, Server: "~ nginx"}, log: "~ NO-SUCH-CIPHER"}
