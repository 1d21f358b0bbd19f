about: Each Service's one endpoint is dead until the test starts a gRPC server there.
certificates: [{name: any, hosts: ["*.example.com"]}]
services: [{name: plain, endpoints: 0, dead: 1}, {name: secure, endpoints: 0, dead: 1}]
ingresses:
- {name: plain, service: plain, tls: any, annotations: {backend-protocol: GRPC}}
- {name: secure, service: secure, tls: any, annotations: {backend-protocol: GRPCS}}
requests:
- {url: "https://plain.example.com/", want: {status: 502}}
