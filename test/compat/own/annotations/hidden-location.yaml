about: proxy-redirect-from does not bring back a Location that a snippet hides.
config: {allow-snippet-annotations: true, annotations-risk-level: Critical}
services: [{name: web, replies: [{status: 302, headers: {Location: "http://inner/a"}}]}]
ingresses:
- name: shop
  annotations: {proxy-redirect-from: "http://inner/", proxy-redirect-to: "http://outer/", configuration-snippet: "proxy_hide_header Location;"}
requests:
- {url: "http://shop.example.com/", want: {status: 302, headers: {Location: null}}}
