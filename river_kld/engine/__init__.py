"""KLD's tests, which docs/kld.md describes. Begin with `loop`, and then read `engine`."""
