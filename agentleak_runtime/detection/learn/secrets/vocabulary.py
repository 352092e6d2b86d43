"""The words that name credentials. `learn/vocabulary/english.py` explains the rows."""

CREDENTIAL_NAMES = {
    "password": """password, passwd, db pass, smtp pass, user pass, admin pass,
        passphrase, passcode, pwd, passwort, mot de passe, contrasena, pin, pin
        code, security answer, mother maiden name, recovery code, otp""",
    "api_key": """api key, api token, api secret, access key, license key, subscription key, app key,
        application key""",
    "bearer_token": """access token, auth token, refresh token, session token, id token, security token,
        bearer token, authentication token, bot token, authorization, cookie""",
    "secret_assignment": """secret, secret key, secret access key, signing key, encryption key,
        account key, master key, shared key, preshared key, hmac key, auth key, client key data,
        totp seed, totp key, otp seed, mfa seed, token""",
    "private_key": "private key, priv key",
}
