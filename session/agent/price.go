package agent

// Price is what a model costs, in USD per million tokens.
type Price struct {
	Input      float64 `json:"input"       toml:"input"`
	CacheRead  float64 `json:"cache_read"  toml:"cache_read"`
	CacheWrite float64 `json:"cache_write" toml:"cache_write"`
	Output     float64 `json:"output"      toml:"output"`
}

// Estimate prices a response from the overrides or else the built-in table.
// It ignores the CLI's own figure, and reports false for an unknown model.
func Estimate(r Response, overrides map[string]Price) (usd float64, ok bool) {
	price, ok := overrides[r.Model]
	if !ok {
		price, ok = listPrice(r.Model)
	}
	return (float64(r.Input)*price.Input + float64(r.CacheRead)*price.CacheRead +
		float64(r.CacheWrite)*price.CacheWrite + float64(r.Output)*price.Output) / 1e6, ok
}

// listPrice gives standard rates for short contexts, as of December 2026.
// Claude's are the rates that Claude Code itself charges; the others are from
// the models.dev catalogue that ships in OpenCode.
func listPrice(model string) (Price, bool) {
	switch model {
	case "claude-fable-5-2":
		return Price{8, 0.2, 10, 40}, true
	case "claude-fable-5-1":
		return Price{10, 0.25, 12.5, 50}, true
	case "claude-opus-5-6", "claude-opus-5-5":
		return Price{4, 0.2, 5, 20}, true
	case "claude-sonnet-5-6", "claude-sonnet-5-5", "gpt-6.1-sol":
		return Price{2, 0.1, 2.5, 10}, true
	case "claude-sonnet-4-6":
		return Price{3, 0.3, 3.75, 15}, true
	case "claude-haiku-5-5":
		return Price{0.1, 0.01, 0.125, 0.5}, true
	case "claude-haiku-4-5":
		return Price{1, 0.1, 1.25, 5}, true
	case "gpt-6-astra":
		return Price{10, 1, 12.5, 50}, true
	case "gpt-6-sol":
		return Price{2, 0.2, 2.5, 10}, true
	case "gpt-6.1-terra":
		return Price{1, 0.05, 1.25, 5}, true
	case "gpt-6-luna":
		return Price{0.1, 0.01, 0.125, 0.5}, true
	case "gpt-5.6-sol":
		return Price{4, 0.4, 5, 20}, true
	case "gpt-5.6-terra":
		return Price{2, 0.2, 2.5, 12}, true
	case "gpt-5.6-luna":
		return Price{0.2, 0.02, 0.25, 1.2}, true
	case "gpt-5.5":
		return Price{5, 0.5, 0, 30}, true
	case "gemini-4-argon":
		return Price{2, 0.1, 0, 10}, true
	case "gemini-3.1-pro-preview", "gemini-3.1-pro-preview-customtools":
		return Price{2, 0.2, 0, 12}, true
	case "gemini-3.8-flash", "gemini-3.7-flash", "gemini-3.6-flash":
		return Price{0.75, 0.075, 0, 3.75}, true
	case "gemini-3.5-flash":
		return Price{1.5, 0.15, 0, 9}, true
	case "gemini-3-flash-preview":
		return Price{0.5, 0.05, 0, 3}, true
	case "gemini-3.1-flash-lite":
		return Price{0.25, 0.025, 0, 1.5}, true
	case "gemini-2.5-pro":
		return Price{1.25, 0.125, 0, 10}, true
	case "gemini-2.5-flash", "gemini-3.5-flash-lite":
		return Price{0.3, 0.03, 0, 2.5}, true
	case "gemini-2.5-flash-lite":
		return Price{0.1, 0.01, 0, 0.4}, true
	}
	return Price{}, false
}
