about: Whole settings with a guard, and a certificate, for the tests to damage.
config: {block-cidrs: 203.0.113.0/24, hsts-max-age: 7}
certificates: [{name: shop, hosts: [shop.example.com]}]
services: [web]
ingresses: [{name: shop, tls: shop}]
requests:
- {url: "https://shop.example.com/", want: {status: 200, tls: {certificate: shop}, headers: {Strict-Transport-Security: "~ max-age=7;"}}}
- {url: "https://shop.example.com/", source: 203.0.113.9, want: {status: 403}}
