// Written by tests/include/math/fit.py: least-squares polynomials on Chebyshev nodes.
#pragma once

#include <wb/math/pair.h>

namespace wb::detail::math {

// (e^v - 1 - v) / v^2, for v in [-0.35, 0.35].
WB_MATH float exp_poly(float v) {  // absolute error 2.0e-09
  constexpr float c[] = {
      0.5f, 0.16666667f, 0.041666504f, 0.008333182f, 0.0013931443f, 0.00019967512f};
  return horner(v, c);
}
WB_MATH double exp_poly(double v) {  // absolute error 1.5e-18
  constexpr double c[] = {
      0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333325662, 0.0013888888888881927,
      0.00019841269876568965, 2.480158733103941e-05, 2.7557253126276663e-06, 2.7557267539136907e-07,
      2.510617467981135e-08, 2.091695366793689e-09};
  return horner(v, c);
}

// (2 atanh(s) - 2s - 2s^3/3) / s^5, v = s^2, for v in [0, 0.0295].
WB_MATH float log_poly(float v) {  // absolute error 1.5e-07
  constexpr float c[] = {
      0.40000015f, 0.28562137f, 0.23051786f};
  return horner(v, c);
}
WB_MATH double log_poly(double v) {  // absolute error 2.2e-17
  constexpr double c[] = {
      0.4, 0.2857142857142633, 0.22222222222763238, 0.18181818157166693, 0.15384609687741643,
      0.13334153138537813, 0.1172091843957662, 0.11590838370518333};
  return horner(v, c);
}

// (sin(x) - x) / x^3, v = x^2, for v in [0, 0.68].
WB_MATH float sin_poly(float v) {  // absolute error 4.9e-09
  constexpr float c[] = {
      -0.16666667f, 0.008333391f, -0.00019857279f, 2.868626e-06f};
  return horner(v, c);
}
WB_MATH double sin_poly(double v) {  // absolute error 9.1e-18
  constexpr double c[] = {
      -0.16666666666666666, 0.00833333333333295, -0.00019841269840814704, 2.755731899154044e-06,
      -2.5052050208004304e-08, 1.6051916105531158e-10, -7.28615191063049e-13};
  return horner(v, c);
}

// (cos(x) - 1 + x^2/2) / x^4, v = x^2, for v in [0, 0.68].
WB_MATH float cos_poly(float v) {  // absolute error 2.7e-09
  constexpr float c[] = {
      0.041666664f, -0.001388819f, 2.4523562e-05f};
  return horner(v, c);
}
WB_MATH double cos_poly(double v) {  // absolute error 2.3e-18
  constexpr double c[] = {
      0.041666666666666664, -0.0013888888888886456, 2.4801587297418673e-05, -2.755731660882872e-07,
      2.0876015017225926e-09, -1.1373639886380217e-11};
  return horner(v, c);
}

// (asin(x) - x) / x^3, v = x^2, for v in [0, 0.25].
WB_MATH float asin_poly(float v) {  // absolute error 9.6e-09
  constexpr float c[] = {
      0.16666666f, 0.0750015f, 0.04458656f, 0.031220933f, 0.016659f, 0.034414746f};
  return horner(v, c);
}
WB_MATH double asin_poly(double v) {  // absolute error 1.8e-17
  constexpr double c[] = {
      0.16666666666666669, 0.07499999999998086, 0.04464285714684728, 0.030381944107183312,
      0.022372174037335067, 0.017352369430104073, 0.013971532836223497, 0.01147625113992563,
      0.01034081793747115, 0.005383925392422023, 0.017592396510730218, -0.015139158759755704,
      0.02894683817378194};
  return horner(v, c);
}

// (atan(x) - x) / x^3, v = x^2, for v in [0, 1].
WB_MATH float atan_poly(float v) {  // absolute error 9.8e-09
  constexpr float c[] = {
      -0.33333334f, 0.20000027f, -0.14285415f, 0.11099826f, -0.08982899f, 0.07163952f,
      -0.051018342f, 0.02820717f, -0.010104687f, 0.0016924607f};
  return horner(v, c);
}
WB_MATH double atan_poly(double v) {  // absolute error 1.8e-17
  constexpr double c[] = {
      -0.3333333333333333, 0.19999999999999382, -0.14285714285652368, 0.11111111108167197,
      -0.09090909009875806, 0.07692306248836364, -0.06666648808323168, 0.05882191897121572,
      -0.052620619157554754, 0.04756128420328145, -0.04323775784671421, 0.039196421220492314,
      -0.03485423752297435, 0.029606565627729776, -0.02319647818842439, 0.016109686245729844,
      -0.009511926353524035, 0.0045678696260367975, -0.0016936355595980471, 0.0004512594141320556,
      -7.647487561862505e-05, 6.168395056052967e-06};
  return horner(v, c);
}

// (tanh(x) - x) / x^3, v = x^2, for v in [0, 0.4].
WB_MATH float tanh_poly(float v) {  // absolute error 9.9e-09
  constexpr float c[] = {
      -0.33333334f, 0.1333336f, -0.05396679f, 0.021810269f, -0.008442945f, 0.0023786244f};
  return horner(v, c);
}
WB_MATH double tanh_poly(double v) {  // absolute error 1.8e-17
  constexpr double c[] = {
      -0.3333333333333333, 0.13333333333332675, -0.05396825396762781, 0.02186948850996743,
      -0.008863234935950311, 0.0035921198735917943, -0.0014557619634848152, 0.0005895978577595213,
      -0.00023740036324883582, 9.221064985215986e-05, -3.0813227078753334e-05,
      6.30432407710158e-06};
  return horner(v, c);
}

// erf(x) / x - 1, v = x^2, for v in [0, 1].
WB_MATH float erf_poly(float v) {  // absolute error 1.3e-09
  constexpr float c[] = {
      0.12837917f, -0.3761263f, 0.11283618f, -0.026855124f, 0.005190726f, -0.0008030654f,
      7.919902e-05f};
  return horner(v, c);
}
WB_MATH double erf_poly(double v) {  // absolute error 1.2e-17
  constexpr double c[] = {
      0.1283791670955126, -0.37612638903183876, 0.11283791670958783, -0.026866170645631897,
      0.00522397762924565, -0.0008548327199358272, 0.00012055338161400656, -1.4925748180206354e-05,
      1.6463247307130268e-06, -1.6372371891698225e-07, 1.4798357234369911e-08,
      -1.1876555591839105e-09, 6.762801638832501e-11};
  return horner(v, c);
}

// (1 + 2x) e^(x^2) erfc(x) - 1, v = (x - 3) / (x + 3), for v in [-1, 0.83].
WB_MATH float erfc_poly(float v) {  // absolute error 3.2e-08
  constexpr float c[] = {
      0.25300807f, -0.13562089f, -0.04756365f, 0.12963967f, -0.11925668f, 0.06834943f,
      -0.023839876f, 0.002395685f, 0.0020003296f, -0.0005796344f, -0.00016390625f};
  return horner(v, c);
}
WB_MATH double erfc_poly(double v) {  // absolute error 1.5e-17
  constexpr double c[] = {
      0.25300805826972966, -0.13562110612458095, -0.04756229435345328, 0.12964515870273405,
      -0.11927366341517681, 0.06830802734492646, -0.02377051492146327, 0.002529391800262662,
      0.0018886903898585172, -0.0007798321244326924, -0.00010515998794940249,
      0.00012509850351938884, 4.950160455568781e-06, -2.0097417667687753e-05,
      -7.328836019579494e-07, 3.464718023337265e-06, 3.580461475139374e-07, -6.043476214281094e-07,
      -1.4082176279097506e-07, 8.948944661890568e-08, 3.884369514235063e-08, -6.20850477073361e-09,
      -5.784214379228892e-09, -7.938404620479446e-10};
  return horner(v, c);
}

// (lgamma(2 + v) - (1 - Euler's constant) v) / v^2, for v in [-0.5, 0.5].
WB_MATH float lgamma_poly(float v) {  // absolute error 4.4e-09
  constexpr float c[] = {
      0.32246703f, -0.067352295f, 0.020581033f, -0.0073859016f, 0.0028874297f, -0.0011876136f,
      0.0005244717f, -0.00025029966f, 8.154913e-05f};
  return horner(v, c);
}
WB_MATH double lgamma_poly(double v) {  // absolute error 1.5e-17
  constexpr double c[] = {
      0.3224670334241132, -0.0673523010531981, 0.020580808427786635, -0.007385551028672172,
      0.002890510330684028, -0.0011927539118354272, 0.0005096695242169653, -0.0002231547541583077,
      9.945755615787188e-05, -4.4926311615295535e-05, 2.0506478700000924e-05,
      -9.438726985750933e-06, 4.380879511203307e-06, -2.0438582064491086e-06, 9.287952261154396e-07,
      -4.326224132044078e-07, 2.7051276615175986e-07, -1.321127526814749e-07};
  return horner(v, c);
}

// x (lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2), v = 1/x^2, for v in [0, 0.015625].
WB_MATH float stirling_poly(float v) {  // absolute error 2.6e-08
  constexpr float c[] = {
      0.083333306f, -0.0027652164f};
  return horner(v, c);
}
WB_MATH double stirling_poly(double v) {  // absolute error 3.7e-17
  constexpr double c[] = {
      0.0833333333333333, -0.0027777777776135204, 0.0007936506678403192, -0.0005952030490480936,
      0.0008373140276613214, -0.0016533403923117372};
  return horner(v, c);
}

// The bits of 2/pi, with the point after the first word.
WB_MATH unsigned two_over_pi_word(int index) {
  static constexpr unsigned words[] = {
      0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041,
      0xfe5163ab, 0xdebbc561, 0xb7246e3a, 0x424dd2e0, 0x06492eea, 0x09d1921c, 0xfe1deb1c,
      0xb129a73e, 0xe88235f5, 0x2ebb4484, 0xe99c7026, 0xb45f7e41, 0x3991d639, 0x835339f4,
      0x9c845f8b, 0xbdf9283b, 0x1ff897ff, 0xde05980f, 0xef2f118b, 0x5a0a6d1f, 0x6d367ecf,
      0x27cb09b7, 0x4f463f66, 0x9e5fea2d, 0x7527bac7, 0xebe5f17b, 0x3d0739f7, 0x8a5292ea,
      0x6bfb5fb1, 0x1f8d5d08, 0x56033046, 0xfc7b6bab, 0xf0cfbc20};
  return words[index];
}

}  // namespace wb::detail::math
