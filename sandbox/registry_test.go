package sandbox

import "testing"

func TestWhichSettingsHoldALogin(t *testing.T) {
	for settings, want := range map[string]bool{
		"save-exact=true\r\n//r.test/:_authToken=abc\r\n": true,
		"_auth = YTpi":                                                   true,
		"[registry]\ntoken = \"abc\"":                                    true,
		"---\n:rubygems_api_key: abc":                                    true,
		"<server><id>a</id>\n<password>abc</password></server>":          true,
		"signing.password=abc":                                           true,
		"gpr.key=abc":                                                    true,
		"npmAuthToken: \"abc\"":                                          true,
		`<add key="ClearTextPassword" value="abc" />`:                    true,
		`BUNDLE_GEMS__ACME__COM: "user:abc"`:                             true,
		"[global]\nindex-url = https://me:abc@py.test/simple":            true,
		`{"http-basic": {"r.test": {"username": "a", "password": "b"}}}`: true,

		"//r.test/:_authToken=${NPM_TOKEN}\nalways-auth=true":     false,
		"# //r.test/:_authToken=abc\nregistry=https://r.test:80/": false,
		"<!--\n<password>repopwd</password>\n-->":                 false,
		"<password>${env.DEPLOY}</password>":                      false,
		`<add key="nuget.org" value="https://r.test/v3" />`:       false,
		`BUNDLE_BUILD__PG: "--with-pg-config=/usr/bin/pg_config"`: false,
		"org.gradle.jvmargs=-Xmx2g\npassword=":                    false,
	} {
		if got := HoldsLogin(settings); got != want {
			t.Errorf("%q: got %v", settings, got)
		}
	}
}
