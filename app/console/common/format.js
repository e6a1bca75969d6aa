// Figures as text. Money is a decimal string from the API to the screen, and is never parsed.

import { number, t } from "./language.js";

const DECIMAL = { n: -3, u: -2, m: -1, k: 1, M: 2, G: 3, T: 4, P: 5, E: 6 };
const BINARY = { Ki: 1, Mi: 2, Gi: 3, Ti: 4, Pi: 5, Ei: 6 };

export const money = (amount) => amount.replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
export const isZero = (amount) => !/[1-9]/.test(amount);
export const isNegative = (amount) => amount.startsWith("-");

export function signedMoney(amount) {
  const digits = money(amount.replace("-", ""));
  return isZero(amount) ? digits : `${isNegative(amount) ? "−" : "+"}${digits}`;
}

/** An exact amount without its trailing zeros, but with at least the places of the `rounded` one. */
export function trimmed(amount, rounded) {
  const [whole, fraction = ""] = amount.split(".");
  const places = fraction.replace(/0+$/, "").padEnd(rounded.split(".")[1]?.length ?? 0, "0");
  return places ? `${whole}.${places}` : whole;
}

/** Rounds to the places of `like`, half away from zero. Intl takes a decimal string without making it a float. */
export function rounded(amount, like) {
  const places = like.split(".")[1]?.length ?? 0;
  const options = { minimumFractionDigits: places, maximumFractionDigits: places, useGrouping: false };
  return new Intl.NumberFormat("en", options).format(amount);
}

/** A run of less than an hour would read as 0 hours, or as a fraction that nobody can check. */
export function duration(seconds) {
  return Math.abs(seconds) < 3600 ? t("seconds", { count: seconds }) : t("hours", { count: seconds / 3600 });
}

export function fileSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${number(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB"][power]}`;
}

export const qualifiedName = ({ namespace, name }) => [namespace, name].filter(Boolean).join("/");

/** Of a Kubernetes quantity, for display. No price is worked out from it. */
export function magnitude(quantity) {
  const suffix = String(quantity).match(/[a-z]*$/i)[0];
  return parseFloat(quantity) * 1000 ** (DECIMAL[suffix] ?? 0) * 1024 ** (BINARY[suffix] ?? 0);
}

/** 1750m becomes 1.75, and 5632Mi becomes 5.5Gi. It rounds up, so a value just past a spec never looks equal to it. */
export function readable(resource, quantity) {
  const value = magnitude(quantity);
  if (resource !== "memory" || value === 0) return String(Number(value.toFixed(3)));
  const unit = value < 2 ** 30 ? "Mi" : "Gi";
  return `${Math.ceil((value / 1024 ** BINARY[unit]) * 100) / 100}${unit}`;
}

export function describeSize({ cpu, memory, gpu, gpuType, extraStorage }) {
  let size = t("size", { cpu: readable("cpu", cpu), memory: readable("memory", memory) });
  if (extraStorage) size += ` · ${t("size.extraStorage", { storage: readable("memory", extraStorage) })}`;
  return gpu ? `${gpu} × ${gpuType ?? "GPU"} · ${size}` : size;
}
