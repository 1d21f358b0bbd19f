about: A body beyond client-body-buffer-size goes to a file. The other sizes change only where an answer waits.
config: {worker-processes: 1}
services: [{name: web, replies: [{body: "{200000 bytes}"}]}]
ingresses:
- {name: roomy, annotations: {client-body-buffer-size: 256k}}
- {name: tight}
- name: sized
  annotations: {proxy-buffering: "on", proxy-buffers-number: 9, proxy-busy-buffers-size: 12k, proxy-max-temp-file-size: 77m}
requests:
- {url: "http://roomy.example.com/roomy", method: POST, body: "{100000 bytes}", want: {status: 200}}
- url: http://tight.example.com/tight
  method: POST
  body: "{100000 bytes}"
  want: {status: 200, log: ["~ request body is buffered to a temporary file.*/tight", "!~ request body is buffered.*/roomy"]}
- {url: "http://sized.example.com/", want: {status: 200, body: "{200000 bytes}"}}
