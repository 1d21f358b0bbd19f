# shellcheck shell=bash
# hack/cluster: the node. Everything here runs inside the cluster's namespaces.

start() { "$@" &>"$RUN/log/$1.log" & }

# keep PROGRAM...: starts it again whenever it ends, as the kubelet does a static pod, so that a test may kill it.
keep() { while true; do "$@" || true; sleep 10; done &>"$RUN/log/$1.log" & }

# Gives each LoadBalancer Service the address that mirrors its cluster IP
# (10.96.a.b gets 10.97.a.b). kube-proxy then forwards that address itself.
assign_balancer_addresses() {
  local namespace service address
  while true; do
    kubectl get services --all-namespaces --watch --output-watch-events -o json |
      jq -r --unbuffered 'select(.type != "DELETED").object
        | select(.spec.type == "LoadBalancer" and .spec.loadBalancerClass == null and .status.loadBalancer.ingress == null)
        | "\(.metadata.namespace) \(.metadata.name) \(.spec.clusterIP)"' |
      while read -r namespace service address; do
        kubectl -n "$namespace" patch service "$service" --subresource=status --type=merge \
          -p '{"status": {"loadBalancer": {"ingress": [{"ip": "'"$BALANCER_NET${address#"$SERVICE_NET"}"'"}]}}}' || true
      done || true
    sleep 1
  done
}

isolate_node() {
  hostname "$NAME"
  mount -t tmpfs tmpfs /run
  mount --bind "$RUN/var/lib" /var/lib
  mount --bind "$RUN/var/log" /var/log
  # The kubelet would set these for the whole machine. It reads stand-ins instead.
  local setting file
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  mount --make-rshared /

  ip link set lo up
  ip address add "$NODE_IP/32" dev lo
  ip link add cni0 address 02:00:00:00:00:01 up type bridge
  ip address add "$POD_NET.1/24" dev cni0
  # With no default route, the node needs these before kube-proxy's rules apply.
  ip route add "$SERVICE_NET.0.0/16" dev cni0
  ip route add "$BALANCER_NET.0.0/16" dev cni0
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}

# Process 1 of the cluster. When it ends, the kernel ends every daemon and pod.
run_node() {
  [[ $$ -eq 1 ]] || die "the node is started by 'up'"
  isolate_node
  local serving=(--tls-cert-file="$PKI/server.crt" --tls-private-key-file="$PKI/server.key")

  start containerd --config "$RUN/containerd.toml"
  start etcd --data-dir /run/etcd \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  keep kube-apiserver "${serving[@]}" --etcd-servers=http://127.0.0.1:2379 \
    --advertise-address="$NODE_IP" --service-cluster-ip-range="$SERVICE_NET.0.0/16" \
    --client-ca-file="$PKI/ca.crt" --authorization-mode=Node,RBAC --allow-privileged \
    --service-account-issuer=https://kubernetes.default.svc.cluster.local \
    --service-account-key-file="$PKI/service-accounts.crt" \
    --service-account-signing-key-file="$PKI/service-accounts.key" \
    --kubelet-certificate-authority="$PKI/ca.crt" --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate="$PKI/admin.crt" --kubelet-client-key="$PKI/admin.key" \
    --requestheader-client-ca-file="$PKI/front-proxy-ca.crt" --requestheader-allowed-names=front-proxy \
    --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
    --requestheader-extra-headers-prefix=X-Remote-Extra- \
    --proxy-client-cert-file="$PKI/front-proxy.crt" --proxy-client-key-file="$PKI/front-proxy.key"
  wait_for "the API server" kubectl get --raw /readyz

  start kube-controller-manager --kubeconfig="$RUN/controller-manager.kubeconfig" \
    --secure-port=0 --leader-elect=false --use-service-account-credentials \
    --root-ca-file="$PKI/ca.crt" --service-account-private-key-file="$PKI/service-accounts.key" \
    --flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins
  start kube-scheduler --kubeconfig="$RUN/scheduler.kubeconfig" --secure-port=0 --leader-elect=false
  start kubelet --kubeconfig="$RUN/kubelet.kubeconfig" --config="$RUN/kubelet.yaml" --node-ip="$NODE_IP"
  # The size of the conntrack table belongs to the whole machine, so it is left alone.
  start kube-proxy --kubeconfig="$RUN/proxy.kubeconfig" --proxy-mode="$PROXY_MODE" \
    --cluster-cidr="$POD_NET.0/24" --conntrack-max-per-core=0 --oom-score-adj=0
  start coredns -conf "$RUN/Corefile"
  start metrics-server "${serving[@]}" --bind-address=127.0.0.1 --secure-port=4443 \
    --{,authentication-,authorization-}kubeconfig="$KUBECONFIG" \
    --kubelet-preferred-address-types=InternalIP --metric-resolution=15s
  start assign_balancer_addresses
  wait
}
