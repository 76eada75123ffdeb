// What the tests compare with: libm's long double functions, and the few that it lacks.
#pragma once

namespace reference {

using Real = long double;
constexpr Real pi = 3.14159265358979323846264338327950288L;

inline Real rsqrt(Real x) { return 1 / __builtin_sqrtl(x); }
inline Real exp10(Real x) { return __builtin_powl(10, x); }
inline Real normcdf(Real x) { return __builtin_erfcl(-x / __builtin_sqrtl(2)) / 2; }
inline Real saturate(Real x) { return x > 1 ? 1 : x > 0 ? x : 0; }

inline Real sinpi(Real x) {
  Real rest = __builtin_remainderl(x, 1);
  if (rest == 0) return __builtin_copysignl(0, x);
  return __builtin_sinl(pi * rest) * (__builtin_fmodl(x - rest, 2) == 0 ? 1 : -1);
}

inline Real cospi(Real x) {
  return __builtin_sinl(pi * (0.5L - __builtin_fabsl(__builtin_remainderl(x, 2))));
}

// erf is concave above 0, so Newton's method climbs from there to the root.
inline Real erfinv(Real y) {
  Real a = __builtin_fabsl(y), x = 0;
  if (!(a < 1)) return a == 1 ? y * __builtin_infl() : __builtin_nanl("");
  for (Real step = 1; step > x * 1e-17L; x += step) {
    Real shortfall = a < 0.5L ? a - __builtin_erfl(x) : __builtin_erfcl(x) - (1 - a);
    step = shortfall * __builtin_sqrtl(pi) / 2 * __builtin_expl(x * x);
  }
  return __builtin_copysignl(x, y);
}

// The one function whose true result depends on the type.
template <class T> Real nextafter(T x, T y) {
  return sizeof(T) == sizeof(float) ? __builtin_nextafterf(x, y) : __builtin_nextafter(x, y);
}

}  // namespace reference
