package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NginxIngressController is one autoscaled fleet of NGINX pods, which serves the Ingresses of one class.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=tide
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Class,type=string,JSONPath=`.status.ingressClassName`
// +kubebuilder:printcolumn:name=Threshold,type=string,JSONPath=`.spec.scaling.threshold`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.controllerReadyReplicas`
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=`.status.address`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="(has(self.spec.ingressClassName) ? self.spec.ingressClassName : self.metadata.name) == (has(oldSelf.spec.ingressClassName) ? oldSelf.spec.ingressClassName : oldSelf.metadata.name)",message="ingressClassName is immutable; create a second fleet for the other class",fieldPath=".spec.ingressClassName"
type NginxIngressController struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the fleet. Every field is optional.
	// +kubebuilder:default={}
	Spec NginxIngressControllerSpec `json:"spec"`
	// The state of the fleet as the operator last observed it.
	Status NginxIngressControllerStatus `json:"status,omitzero"`
}

// NginxIngressControllerList is a list of fleets.
//
// +kubebuilder:object:root=true
type NginxIngressControllerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NginxIngressController `json:"items"`
}

// NginxIngressControllerSpec has every field of AKS application routing's resource, and Tidegate's own.
//
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) == has(oldSelf.__namespace__) && (!has(self.__namespace__) || self.__namespace__ == oldSelf.__namespace__)",message="namespace is immutable; create a second fleet in the other namespace",fieldPath=".namespace"
// +kubebuilder:validation:XValidation:rule="has(self.managedBy) == has(oldSelf.managedBy) && (!has(self.managedBy) || self.managedBy == oldSelf.managedBy)",message="managedBy is immutable; delete the resource and create it again",fieldPath=".managedBy"
// +kubebuilder:validation:XValidation:rule="!(has(self.defaultIngressClass) && self.defaultIngressClass) || has(self.takeover) || (has(self.service) && has(self.service.name)) || !((has(self.shadow) && self.shadow) || (has(self.useExistingIngressClass) && self.useExistingIngressClass))",message="with shadow or useExistingIngressClass the IngressClass is left as it is; remove defaultIngressClass and annotate the class itself",fieldPath=".defaultIngressClass"
// +kubebuilder:validation:XValidation:rule="!has(self.service) || !has(self.service.type) || self.service.type == 'LoadBalancer' || !has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges) == 0",message="only a load balancer filters by source; set service.type to LoadBalancer, or use the config key whitelist-source-range",fieldPath=".loadBalancerSourceRanges"
// +kubebuilder:validation:XValidation:rule="!has(self.service) || !has(self.service.type) || self.service.type != 'ClusterIP' || ((!has(self.tcpServices) || self.tcpServices.all(s, !has(s.nodePort))) && (!has(self.udpServices) || self.udpServices.all(s, !has(s.nodePort))))",message="a ClusterIP Service has no node ports; remove nodePort from tcpServices and udpServices, or change service.type"
// +kubebuilder:validation:XValidation:rule="!has(self.additionalServices) || !has(self.service) || !has(self.service.name) || self.additionalServices.all(s, s.name != self.service.name)",message="service and one of additionalServices have the same name; change one",fieldPath=".additionalServices"
// +kubebuilder:validation:XValidation:rule="!has(self.workload) || self.workload != 'DaemonSet' || !has(self.scaling) || !(has(self.scaling.schedules) || (has(self.scaling.forecast) && self.scaling.forecast) || (has(self.scaling.sparePods) && self.scaling.sparePods > 0))",message="a DaemonSet has one pod on each node; remove scaling.schedules, forecast and sparePods, or set workload to Deployment",fieldPath=".workload"
// +kubebuilder:validation:XValidation:rule="!has(self.workload) || self.workload != 'DaemonSet' || !has(self.podDisruptionBudget)",message="a node's drain evicts no pod of a DaemonSet; remove podDisruptionBudget",fieldPath=".podDisruptionBudget"
// +kubebuilder:validation:XValidation:rule="!(has(self.hostNetwork) && self.hostNetwork && has(self.httpDisabled) && self.httpDisabled)",message="on the host's network the HTTP port stays open; use hostPorts instead of hostNetwork, or remove httpDisabled",fieldPath=".httpDisabled"
type NginxIngressControllerSpec struct {
	// The class of the Ingresses that the fleet serves. Defaults to the resource's name. Immutable.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="write lower-case letters, digits, '-' and '.', such as nginx"
	IngressClassName string `json:"ingressClassName,omitempty"`
	// Additional ingress classes that the fleet serves. The operator creates their IngressClasses, unless shadow or useExistingIngressClass is set.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +listType=set
	AdditionalIngressClassNames []string `json:"additionalIngressClassNames,omitempty"`
	// An additional value of the annotation kubernetes.io/ingress.class that the fleet serves, like ingress-nginx's --ingress-class.
	// It does not select an Ingress that has this name in spec.ingressClassName.
	// +kubebuilder:validation:MaxLength=253
	IngressClassAnnotation string `json:"ingressClassAnnotation,omitempty"`
	// The Gateways that the fleet serves.
	Gateway *Gateway `json:"gateway,omitempty"`

	// The prefix of the names of the fleet's objects, which are PREFIX-NAME with the resource's name. Defaults to nginx. Immutable.
	// +kubebuilder:default=nginx
	// +kubebuilder:validation:MaxLength=60
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')",message="write lower-case letters, digits and '-', such as nginx"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="controllerNamePrefix is immutable; create a second fleet with the other prefix"
	ControllerNamePrefix string `json:"controllerNamePrefix,omitempty"`
	// The namespace of the fleet's objects: the operator's by default, or one of the chart's fleetNamespaces. Immutable.
	Namespace NamespaceName `json:"namespace,omitempty"`
	// The controller that acts on this resource.
	// With any value but tidegate.dev/operator, Tidegate ignores the resource and does not write its status.
	// Immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-A-Za-z0-9/._~%]+$')",message="write a domain and a path, such as example.com/controller"
	ManagedBy string `json:"managedBy,omitempty"`

	// How the number of pods follows the load.
	// +kubebuilder:default={}
	Scaling Scaling `json:"scaling,omitzero"`
	// How a stopping pod drains its connections, so that no request is lost. A change restarts the pods.
	Drain Drain `json:"drain,omitzero"`
	// The cloud whose load balancer determines the defaults of drain. By default it is detected from the nodes' provider IDs.
	Cloud Cloud `json:"cloud,omitempty"`

	// Marks the IngressClass as the cluster's default, so that the fleet also serves Ingresses that name no class.
	DefaultIngressClass bool `json:"defaultIngressClass,omitempty"`
	// Serves an existing IngressClass without changing it, whichever controller it names, instead of creating one.
	UseExistingIngressClass bool `json:"useExistingIngressClass,omitempty"`
	// Serves a class that another controller owns, on the fleet's own address, without changing the IngressClass or any Ingress.
	// DNS records therefore keep pointing at the other controller. It has no effect once a Service has been cut over to the fleet.
	Shadow bool `json:"shadow,omitempty"`
	// With Adopt, the fleet becomes the owner of its IngressClasses and of the Services that it names, although another controller created them, and their
	// traffic moves to its pods. Return gives them back. Removing the field undoes neither.
	Takeover Takeover `json:"takeover,omitempty"`
	// The Service whose address is written into the status of Ingresses.
	// Defaults to the fleet's own.
	// A cut-over sets it to the old controller's Service, which then selects the fleet's pods.
	PublishService *ObjectReference `json:"publishService,omitempty"`
	// IP addresses or host names that are written into the status of Ingresses, in place of any Service's.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) || self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z]([-a-z0-9]*[a-z0-9])?$')",message="write an IP address or a host name in lower case, with no port"
	// +listType=set
	StatusAddresses []string `json:"statusAddresses,omitempty"`
	// Writes the External or Internal addresses of the nodes that have a ready pod into the status of Ingresses, in place of the Service's address.
	// With External, a node that has no external address contributes its internal one.
	// Defaults to External for a fleet that has host ports, while its Service has no external address.
	PublishNodeAddresses NodeAddresses `json:"publishNodeAddresses,omitempty"`
	// The prefix, before the slash, of the annotations that the fleet reads. Defaults to nginx.ingress.kubernetes.io.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="write a DNS name with no slash, such as ingress.kubernetes.io"
	AnnotationsPrefix string `json:"annotationsPrefix,omitempty"`
	// Stops the fleet from serving any Ingress that has a spec.defaultBackend.
	DisableCatchAll bool `json:"disableCatchAll,omitempty"`
	// Disables ExternalName Services as backends.
	DisableExternalName bool `json:"disableExternalName,omitempty"`
	// Limits the fleet to the Ingresses of namespaces with these labels. Defaults to all namespaces.
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Which namespaces may use a host that is not in hostBindings. With Bound, the default, only the namespace of the host's oldest Ingress may.
	// With Open, all namespaces share it, as on ingress-nginx.
	HostSharing HostSharing `json:"hostSharing,omitempty"`
	// Reserves hosts for namespaces. Namespaces that share a host must trust each other.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	HostBindings []HostBinding `json:"hostBindings,omitempty"`

	// Annotations of the fleet's Service, which configure the cloud's load balancer.
	LoadBalancerAnnotations map[string]string `json:"loadBalancerAnnotations,omitempty"`
	// The client addresses that the load balancer allows, as CIDRs. Defaults to all.
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=64
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self.trim())",message="write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32 for one address"
	// +listType=atomic
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
	// The other settings of the fleet's main Service.
	Service Service `json:"service,omitzero"`
	// Additional Services in front of the same pods, such as an internal load balancer beside a public one.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self.all(s, has(s.name))",message="give each Service a name"
	// +listType=atomic
	AdditionalServices []AdditionalService `json:"additionalServices,omitempty"`
	// Removes port 80 from the fleet's Services and host ports, which leaves only HTTPS.
	HTTPDisabled bool `json:"httpDisabled,omitempty"`
	// TCP ports of the fleet's Service that are forwarded to other Services.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:XValidation:rule="self.all(s, s.port != 80 && s.port != 443)",message="ports 80 and 443 carry HTTP and HTTPS; choose another port, or use enableSSLPassthrough"
	// +kubebuilder:validation:XValidation:rule="self.all(a, !(a.port < 1024 || a.port in [8080, 8443, 10254, 10255, 10256]) || self.all(b, b.port != a.port + 21000))",message="in the pod, ports below 1024 and Tidegate's own are moved up by 21000, so that two ports of this list collide; change one of the two"
	// +listType=map
	// +listMapKey=port
	TCPServices []StreamService `json:"tcpServices,omitempty"`
	// UDP ports of the fleet's Service that are forwarded to other Services.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:XValidation:rule="self.all(s, !(has(s.acceptProxyProtocol) && s.acceptProxyProtocol) && !(has(s.sendProxyProtocol) && s.sendProxyProtocol))",message="the PROXY protocol is for TCP only; remove acceptProxyProtocol and sendProxyProtocol"
	// +kubebuilder:validation:XValidation:rule="self.all(a, !(a.port < 1024 || a.port in [8080, 8443, 10254, 10255, 10256]) || self.all(b, b.port != a.port + 21000))",message="in the pod, ports below 1024 and Tidegate's own are moved up by 21000, so that two ports of this list collide; change one of the two"
	// +listType=map
	// +listMapKey=port
	UDPServices []StreamService `json:"udpServices,omitempty"`
	// A NetworkPolicy for the fleet's pods.
	NetworkPolicy NetworkPolicy `json:"networkPolicy,omitzero"`

	// The default certificate, for hosts that have none of their own. Without it, each pod generates a self-signed one.
	DefaultSSLCertificate *DefaultSSLCertificate `json:"defaultSSLCertificate,omitempty"`
	// The Service that gets the requests that match no Ingress, on its first port. Without it they get 404.
	DefaultBackendService *ObjectReference `json:"defaultBackendService,omitempty"`
	// Responses with these status codes are replaced by a page from the default backend.
	// +kubebuilder:validation:MaxItems=300
	// +kubebuilder:validation:items:Minimum=300
	// +kubebuilder:validation:items:Maximum=599
	// +listType=atomic
	CustomHTTPErrors []int32 `json:"customHTTPErrors,omitempty"`
	// The path that responds with 200 on unknown hosts, for a load balancer's health checks. Defaults to /healthz.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^/[-A-Za-z0-9/._~]*$')",message="write a path with no query, such as /healthz"
	HealthCheckPath string `json:"healthCheckPath,omitempty"`
	// Where the databases for the config key use-geoip2 come from. A change restarts the pods; a new database does not.
	GeoIP *GeoIP `json:"geoIP,omitempty"`
	// The format of the access log, with ingress-nginx's variables.
	LogFormat string `json:"logFormat,omitempty"`
	// Lets an Ingress with the ssl-passthrough annotation pass TLS connections to its backend without terminating them.
	EnableSSLPassthrough bool `json:"enableSSLPassthrough,omitempty"`
	// ingress-nginx's ConfigMap keys, with the same names and with string values, such as use-gzip: "true". A change restarts no pod.
	Config map[string]string `json:"config,omitempty"`
	// With Pod, the default, each pod applies a rate limit in full, so the total grows with the fleet. With Fleet, the limit is divided among the ready
	// pods.
	RateLimitScope RateLimitScope `json:"rateLimitScope,omitempty"`
	// Traces requests with OpenTelemetry. Ingresses override it with ingress-nginx's OpenTelemetry annotations.
	Tracing *Tracing `json:"tracing,omitempty"`

	// Deployment, the default, scales with the load. DaemonSet runs one pod on each node, and ignores scaling.
	Workload Workload `json:"workload,omitempty"`
	// Runs the pods in their nodes' network, where they listen on hostPorts and on the ports of tcpServices and udpServices.
	HostNetwork bool `json:"hostNetwork,omitempty"`
	// Opens host ports on each node that has a pod: http, https, and the ports of tcpServices and udpServices. Write {} for 80 and 443.
	HostPorts *HostPorts `json:"hostPorts,omitempty"`
	// A strategic merge patch of the pod template, for volumes, sidecars, environment variables, sysctls, DNS and topology spread.
	// The proxy's container is named proxy.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:validation:Type=object
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
	// How many pods a node drain may evict at once. Defaults to one.
	PodDisruptionBudget *PodDisruptionBudget `json:"podDisruptionBudget,omitempty"`
	// Annotations of the pods' ServiceAccount, such as a cloud identity's.
	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations,omitempty"`
	// The proxy container's resources, merged over the default requests.
	// A CPU request is always set, 500m by default, since scaling thresholds are percentages of it.
	// A default request is lowered to the limit if the limit is lower.
	Resources Resources `json:"resources,omitzero"`
	// The proxy's image. Defaults to the operator's own, and then follows its upgrades.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^[!-~]+$')",message="write an image without spaces, such as registry.example.com/tidegate:v1"
	Image string `json:"image,omitempty"`
	// Secrets in the fleet's namespace to pull the image with. Defaults to the operator's.
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	// Labels that a node must have to run the pods.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// Taints that the pods tolerate.
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// The pods' affinity. The pods are spread over nodes and zones with or without it.
	// +kubebuilder:validation:XValidation:rule="!has(self.nodeAffinity) || !has(self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="give each preference a weight from 1 to 100",fieldPath=".nodeAffinity"
	// +kubebuilder:validation:XValidation:rule="!has(self.podAffinity) || !has(self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="give each preference a weight from 1 to 100",fieldPath=".podAffinity"
	// +kubebuilder:validation:XValidation:rule="!has(self.podAntiAffinity) || !has(self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution) || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t, t.weight >= 1 && t.weight <= 100)",message="give each preference a weight from 1 to 100",fieldPath=".podAntiAffinity"
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// The pods' PriorityClass.
	// +kubebuilder:validation:MaxLength=253
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// Additional labels for the pods.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="!('tidegate.dev/fleet' in self) && !('app.kubernetes.io/managed-by' in self)",message="Tidegate finds its pods by tidegate.dev/fleet and app.kubernetes.io/managed-by; choose another key"
	PodLabels map[string]string `json:"podLabels,omitempty"`
	// Additional annotations for the pods.
	PodAnnotations map[string]string `json:"podAnnotations,omitempty"`
}

// NamespaceName is the name of a namespace.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type NamespaceName = string

// ObjectReference names an object in a namespace.
type ObjectReference struct {
	// The object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
	// The object's namespace.
	// +required
	Namespace NamespaceName `json:"namespace"`
}
