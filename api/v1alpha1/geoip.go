package v1alpha1

// GeoIP says where a fleet's pods get databases in MaxMind's format. The objects that it names are in the fleet's namespace.
//
// +kubebuilder:validation:XValidation:rule="[has(self.licenseKeySecret), has(self.mirror), has(self.persistentVolumeClaim), has(self.configMap)].filter(x, x).size() == 1",message="set one of licenseKeySecret, mirror, persistentVolumeClaim and configMap"
// +kubebuilder:validation:XValidation:rule="!has(self.editions) || has(self.licenseKeySecret) || has(self.mirror)",message="editions applies only to downloads, and every database on a volume is used; remove it"
type GeoIP struct {
	// A Secret whose key licenseKey holds a MaxMind licence key, with which each pod downloads the editions.
	LicenseKeySecret ObjectName `json:"licenseKeySecret,omitempty"`
	// The base URL of a mirror, from which each pod downloads EDITION.tar.gz instead of from MaxMind.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[-A-Za-z0-9.:]+(/[-A-Za-z0-9/._~%]*)?$')",message="write an http or https URL, with no user or password"
	Mirror string `json:"mirror,omitempty"`
	// The databases to download. Defaults to GeoLite2-City and GeoLite2-ASN.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[-A-Za-z0-9_]+$`
	// +listType=set
	Editions []string `json:"editions,omitempty"`
	// A PersistentVolumeClaim that all pods can mount, with files named EDITION.mmdb.
	PersistentVolumeClaim ObjectName `json:"persistentVolumeClaim,omitempty"`
	// A ConfigMap with keys named EDITION.mmdb, for databases of up to 1 MiB.
	ConfigMap ObjectName `json:"configMap,omitempty"`
}

// ObjectName is the name of an object.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type ObjectName = string

// Downloads lists the editions that each pod downloads, which are none if the databases are on a volume.
func (g *GeoIP) Downloads() []string {
	if len(g.Editions) > 0 || g.LicenseKeySecret == "" && g.Mirror == "" {
		return g.Editions
	}
	return []string{"GeoLite2-City", "GeoLite2-ASN"}
}
