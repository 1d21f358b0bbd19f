about: Plain HTTP is redirected, unless a trusted peer says that it was HTTPS.
config: {use-forwarded-headers: true}
services: [web]
ingresses: [{name: shop, annotations: {force-ssl-redirect: true}}]
requests:
- {url: "http://shop.example.com/", want: {status: 308}}
