about: Routes that need DNS, for tests that then make it lose packets or fail.
config: {worker-processes: 1}
services: [web, {name: auth, port: 8080}, {name: cdn, port: 8080, external_name: cdn.example.org}]
ingresses:
- {name: plain}
- {name: guarded, annotations: {auth-url: "http://auth.default:8080/"}}
- {name: cdn, service: cdn, port: 8080}
- {name: dead, host: "*.dead.test", annotations: {auth-url: "http://$host./"}}
requests:
- {url: "http://plain.example.com/", want: {status: 200}}
