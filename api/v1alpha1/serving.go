package v1alpha1

// DefaultSSLCertificate says where the fleet's default certificate comes from.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.secret) && has(self.keyVaultURI))",message="secret and keyVaultURI are both set; remove one"
// +kubebuilder:validation:XValidation:rule="!(has(self.forceSSLRedirect) && self.forceSSLRedirect) || has(self.secret) || has(self.keyVaultURI)",message="forceSSLRedirect needs a certificate; set secret or keyVaultURI"
type DefaultSSLCertificate struct {
	// A Secret of type kubernetes.io/tls.
	Secret *ObjectReference `json:"secret,omitempty"`
	// A certificate in Azure Key Vault: https://VAULT.vault.azure.net/certificates/NAME, with /VERSION to pin one.
	// Needs the Secrets Store CSI driver and the chart's keyVault.enabled.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^https://[-a-zA-Z0-9]+([.][-a-zA-Z0-9]+)+(:443)?/(certificates|secrets)/[-a-zA-Z0-9]+(/[a-zA-Z0-9]+)?/?$')",message="write https://VAULT.vault.azure.net/certificates/NAME, with /VERSION to pin one"
	KeyVaultURI string `json:"keyVaultURI,omitempty"`
	// Redirects HTTP to HTTPS on every host, also those without TLS of their own.
	ForceSSLRedirect bool `json:"forceSSLRedirect,omitempty"`
}

// HostSharing says whether a host has an owner.
//
// +kubebuilder:validation:Enum=Bound;Open
type HostSharing string

// The ways to share hosts.
const (
	HostSharingBound HostSharing = "Bound"
	HostSharingOpen  HostSharing = "Open"
)

// HostBinding reserves hosts for the Ingresses of some namespaces.
type HostBinding struct {
	// A host, or *.example.com for every name under a domain. Where several bindings match, the most specific decides.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Host string `json:"host"`
	// The namespaces whose Ingresses may use the host.
	// +required
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	Namespaces []NamespaceName `json:"namespaces"`
}

// RateLimitScope says what a rate limit counts the requests of.
//
// +kubebuilder:validation:Enum=Pod;Fleet
type RateLimitScope string

// The scopes of rate limits.
const (
	RateLimitPod   RateLimitScope = "Pod"
	RateLimitFleet RateLimitScope = "Fleet"
)

// Tracing sends spans to an OpenTelemetry receiver, and passes W3C trace context on to backends.
//
// +kubebuilder:validation:XValidation:rule="has(self.endpoint) || (has(self.reportSpans) && !self.reportSpans)",message="set endpoint to an OTLP receiver, or reportSpans to false to pass context only"
type Tracing struct {
	// The host and port of an OTLP receiver over gRPC.
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule="self.matches('^([-a-zA-Z0-9.]+|[[][0-9a-fA-F:.]+[]]):[0-9]{1,5}$')",message="write a host and a port with no scheme, such as collector.observability.svc:4317"
	Endpoint string `json:"endpoint,omitempty"`
	// Connects to the receiver with TLS.
	TLS bool `json:"tls,omitempty"`
	// The spans' service.name. Defaults to nginx.
	ServiceName string `json:"serviceName,omitempty"`
	// The percentage of new traces that are sampled, from 0 to 100. Defaults to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	SamplingPercentage *float64 `json:"samplingPercentage,omitempty"`
	// Attributes for every span. A value may hold NGINX variables, such as $host or $http_x_tenant.
	// +kubebuilder:validation:MaxProperties=64
	Tags map[string]string `json:"tags,omitempty"`
	// Set to false to export no spans but still propagate trace context.
	ReportSpans *bool `json:"reportSpans,omitempty"`
}
