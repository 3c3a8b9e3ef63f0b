package config

// Stripe sets up Stripe's checkout page.
type Stripe struct {
	SuccessURL string `json:"successUrl" required:"true"`
	CancelURL  string `json:"cancelUrl" required:"true"`
	// PromotionCodes is off by default, since a code for the account's other products may work here too.
	PromotionCodes bool `json:"promotionCodes"`
}

// AdMob says what each rewarded ad is worth.
type AdMob struct {
	Rewards map[string]string `json:"rewards" required:"true"` // an item's id, by ad unit
}

// HasAdMob reports whether rewarded ads are configured.
func (c *Config) HasAdMob() bool { return c.AdMob != nil }
