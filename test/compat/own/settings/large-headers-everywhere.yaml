about: FastCGI and an auth service have the same room for headers, and so has an Ingress whose other sizes were made for 4k.
services:
- {name: web, replies: [{headers: {Set-Cookie: "session={20000 bytes}"}, body: "{200000 bytes}"}]}
- {name: auth, port: 8080, replies: [{headers: {Set-Cookie: "token={20000 bytes}"}}]}
ingresses:
- {name: php, annotations: {backend-protocol: FCGI}}
- {name: guarded, annotations: {auth-url: "http://auth.default.svc.cluster.local:8080/"}}
- {name: busy, annotations: {proxy-buffering: "on", proxy-busy-buffers-size: 8k}}
- {name: file, annotations: {proxy-buffering: "on", proxy-max-temp-file-size: 16k}}
- {name: many, annotations: {proxy-buffering: "on", proxy-buffers-number: 16000}}
requests:
- {url: "http://php.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://guarded.example.com/", want: {status: 200}}
- {url: "http://busy.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://file.example.com/", want: {status: 200, body: "{200000 bytes}"}}
- {url: "http://many.example.com/", want: {status: 200, body: "{200000 bytes}", log: "!~ buffers-|temp-file-size"}}
