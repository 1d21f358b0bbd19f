package snippet

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

const (
	countryFields = `country_code country.iso_code; country_name country.names.en; country_geoname_id country.geoname_id;
		continent_code continent.code; continent_name continent.names.en; continent_geoname_id continent.geoname_id;`
	cityFields = `city city.names.en; city_geoname_id city.geoname_id; city_country_code country.iso_code; city_country_name country.names.en;
		city_country_geoname_id country.geoname_id; city_continent_code continent.code; city_continent_name continent.names.en;
		postal_code postal.code; dma_code location.metro_code; latitude location.latitude; longitude location.longitude;
		time_zone location.time_zone; region_code subdivisions.0.iso_code; region_name subdivisions.0.names.en;
		region_geoname_id subdivisions.0.geoname_id; subregion_code subdivisions.1.iso_code; subregion_name subdivisions.1.names.en;
		subregion_geoname_id subdivisions.1.geoname_id;` + countryFields
	networkFields = `asn autonomous_system_number; org autonomous_system_organization;`
)

// editions gives ingress-nginx's variables, without "$geoip2_", and their places in each of MaxMind's databases.
var editions = [][2]string{
	{"GeoIP2-Country", countryFields}, {"GeoLite2-Country", countryFields},
	{"GeoIP2-City", cityFields}, {"GeoLite2-City", cityFields},
	{"GeoIP2-ASN", networkFields}, {"GeoLite2-ASN", networkFields},
	{"GeoIP2-ISP", `isp isp; isp_org organization;` + networkFields},
	{"GeoIP2-Connection-Type", `connection_type connection_type;`},
	{"GeoIP2-Anonymous-IP", `is_anon is_anonymous; is_anonymous default=0.is_anonymous; is_anonymous_vpn default=0.is_anonymous_vpn;
		is_hosting_provider default=0.is_hosting_provider; is_public_proxy default=0.is_public_proxy; is_tor_exit_node default=0.is_tor_exit_node;`},
}

// GeoIP gives the directives that use-geoip2 stands for. The first database that a pod has defines a variable.
func GeoIP() (list []route.Directive) {
	for _, edition := range editions {
		d := route.Directive{Name: "geoip2", Args: []string{edition[0]}, IsBlock: true}
		for field := range strings.SplitSeq(strings.TrimSuffix(edition[1], ";"), ";") {
			name, place, _ := strings.Cut(strings.TrimSpace(field), " ")
			d.Block = append(d.Block, route.Line("$geoip2_"+name, strings.Split(place, ".")...))
		}
		list = append(list, d)
	}
	return list
}

var databaseFile = regexp.MustCompile(`^([\w-]+)\.mmdb$`)

// checkGeoIP keeps of a database's path only the name of its edition.
func checkGeoIP(d *route.Directive) *value.Problem {
	name := databaseFile.FindStringSubmatch(path.Base(d.Args[0]))
	if name == nil {
		return value.Unusable(d.Args[0], "is not a database", "name one of the fleet's, such as GeoLite2-Country.mmdb")
	}
	d.Args[0] = name[1]
	d.Block = slices.DeleteFunc(slices.Clone(d.Block), func(entry route.Directive) bool { return entry.Name == "auto_reload" })
	for _, entry := range d.Block {
		variable := strings.ToLower(strings.TrimPrefix(entry.Name, "$"))
		if !variableName.MatchString(entry.Name) || value.IsReserved(variable) || value.IsPredefined(variable) || entry.IsBlock || len(entry.Args) == 0 {
			return value.Unusable(entry.Name, "is not a new variable followed by its path in the database", "write it like `$country country iso_code;`")
		}
	}
	return nil
}
