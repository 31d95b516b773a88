package mockforge

// Retarget gives a pull request another base.
func (f *Forge) Retarget(number int, base string) {
	f.tb.Helper()
	f.change(number, func(p *pull) { p.Base = base })
}
