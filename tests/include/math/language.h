// Overloads and constants that must mean the same on every target.
#pragma once

template <class A, class B> constexpr bool same_type = false;
template <class A> constexpr bool same_type<A, A> = true;

static_assert(same_type<decltype(min(1, 2)), int>);
static_assert(same_type<decltype(min(1L, 2)), long>);
static_assert(same_type<decltype(max(1L, 2LL)), long long>);
static_assert(same_type<decltype(max(1, 2u)), unsigned>);
static_assert(same_type<decltype(max(short(1), short(2))), int>);
static_assert(same_type<decltype(max(1.0f, 0)), float>);
static_assert(same_type<decltype(max(1.0f, 0.0)), double>);
static_assert(same_type<decltype(abs(1L)), long>);
static_assert(same_type<decltype(abs(1.0f)), float>);
static_assert(same_type<decltype(labs(1) + llabs(1)), long long>);
static_assert(same_type<decltype(exp(1.0f)), float>);
static_assert(same_type<decltype(pow(1.0f, 2)), float>);
static_assert(same_type<decltype(pow(1.0, 2)), double>);
static_assert(same_type<decltype(INFINITY + NAN + HUGE_VALF + FLT_MAX), float>);
static_assert(INFINITY > FLT_MAX && HUGE_VAL > DBL_MAX && M_PI == 4 * M_PI_4);
