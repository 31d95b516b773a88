// Sluice supervises coding agents that work side by side on one repository.
package main

func main() {}
