package purchase

import "golang.org/x/text/language"

// CountryCode returns the two-letter ISO 3166 code of a country. Apple names
// countries by three letters, and format 1 stored those.
func CountryCode(code string) string {
	if code == "XKS" { // Apple's own code for Kosovo
		return "XK"
	}
	if region, err := language.ParseRegion(code); err == nil {
		return region.String()
	}
	return code
}
