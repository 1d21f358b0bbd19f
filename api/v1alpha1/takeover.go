package v1alpha1

// Takeover says what to do with the Services and IngressClasses that another controller made.
//
// +kubebuilder:validation:Enum=Adopt;Return
type Takeover string

// The two directions of a takeover.
const (
	TakeoverAdopt  Takeover = "Adopt"
	TakeoverReturn Takeover = "Return"
)

// TakeoverStatus says how far a fleet has replaced another controller. The operator reads that from the Services, so that an old copy of the spec cannot
// undo it.
type TakeoverStatus struct {
	// The Service whose address goes into the status of Ingresses, unless spec.publishService names another.
	Service string `json:"service"`
	// True once the fleet owns its Services and IngressClasses. Until then the Service only selects its pods.
	Adopted bool `json:"adopted,omitempty"`
}

// InShadow reports whether another controller still has the clients, and writes the status of Ingresses.
func (n *NginxIngressController) InShadow() bool {
	return (n.Spec.Shadow || n.Spec.Takeover != "") && n.Status.Takeover == nil
}

// SharesClass reports whether the fleet serves its IngressClass whichever controller that names.
func (n *NginxIngressController) SharesClass() bool {
	return n.Spec.Shadow || n.Spec.UseExistingIngressClass || n.Spec.Takeover != "" || n.Status.Takeover != nil
}

// OwnsClass reports whether the fleet makes its IngressClass and keeps it, rather than serve one that is someone else's.
func (n *NginxIngressController) OwnsClass() bool {
	return !n.Spec.Shadow && !n.Spec.UseExistingIngressClass && n.Spec.Takeover == "" || n.Status.Takeover != nil && n.Status.Takeover.Adopted
}
