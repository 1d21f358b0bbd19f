about: The same on a shared class, where the hosts of port 80 are in the table of the Ingresses.
fleet: {gateway: {className: nginx, ports: [{port: 8000}, {port: 8001}]}, hostSharing: Open}
services: [web, {name: web, namespace: team}, {name: web, namespace: team-b}]
objects:
- {kind: Gateway, name: edge, gatewayClassName: nginx, listeners: [{name: http, port: 80, protocol: HTTP}]}
requests:
- {url: "http://any/", want: {status: 404}}
