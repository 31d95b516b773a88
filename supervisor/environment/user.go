package environment

import "sluice/mergegate/secrets"

// UserSecrets returns the credentials that a command which is no task's may see: a caller's, and those in the checkout.
func (e *Environments) UserSecrets(callerEnv []string) secrets.Known {
	known := secrets.Known{}
	known.AddEnv(callerEnv)
	e.readDotenvs(known, e.topFiles())
	return known
}
