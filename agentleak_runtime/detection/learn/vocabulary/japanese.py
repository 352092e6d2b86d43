"""Japanese."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

JAPANESE = Language(
    glossary="""
full name: 氏名, 姓名, お名前, 本名, フルネーム, 名義, 名義人, 芳名
name: 名, 名前, 名称, フリガナ, ふりがな, メイ, 宛名
last name: 姓, 名字, 苗字, 旧姓
nickname: ニックネーム
date of birth: 生年月日, 誕生日, 出生日
birthplace: 出生地, 出身地
address: 住所, 居住地, 本籍, お届け先
road: 番地, 所在地, 町名, 配送先, 送付先
city: 市区町村, 市町村
postcode: 郵便番号
phone: 電話, 携帯, ファックス, 連絡先
email: メール, メールアドレス, メアド
national id: マイナンバー, 個人番号, 在留カード, 住民票コード
social security: 年金番号, 雇用保険番号, 社会保険番号
tax id: 納税者番号
passport: パスポート, 旅券
driver license: 免許証, 運転免許
medical record number: カルテ番号, 診察券番号, 患者番号
health card: 保険証, 被保険者番号, 被保険者証, 記号番号
policy number: 証券番号
credit card: クレジットカード
card number: カード番号
cvv: セキュリティコード
bank account: 口座番号, 銀行口座, 振込口座, 振込先
account: 口座
license plate: ナンバープレート, 車両番号, 車台番号
biometric: 指紋
password: パスワード
pin: 暗証番号
secret key: 秘密鍵
diagnosis: 診断, 診断名, 病名, 傷病名, 疾患名, 既往歴, 既往症, 病歴, 主訴, 持病
condition: 疾患, 症状, 所見, 手術, 治療, 健康状態
allergy: アレルギー歴, 薬剤アレルギー
allergen: アレルギー
lab result: 検査値, 健診結果
blood type: 血液型
disability: 障害等級, 障がい
medication: 処方, 服薬, 内服薬, 常用薬, 投薬, 服用
drug: 薬, 薬剤, 薬剤名, 薬品名
salary: 給与, 給料, 月給, 年俸, 基本給, 支給額, 手取り, 賃金
pay: 賞与, 手当, 時給, 報酬, 退職金, 収入, 所得, 支給合計
income: 年収, 月収
balance: 残高, 預金
account balance: 口座残高, 預金残高
loan: ローン, 借入, 負債
credit score: 信用スコア
criminal record: 犯罪歴, 前科, 逮捕歴
offense: 罪名
disciplinary: 懲戒
internal note: 社内メモ, 内部メモ, 診療メモ
note: 備考, メモ, 特記事項
sick leave: 休職理由, 病気休暇, 欠勤理由
performance review: 人事評価, 人事考課
termination reason: 退職理由
grievance: 苦情申立
grade: 成績
legal advice: 法的助言, 和解金
ethnicity: 民族, 人種
religion: 宗教
immigration status: 在留資格
political affiliation: 支持政党
sexual orientation: 性的指向
last four: 下4桁, 下四桁
patient: 患者, 受診者
customer: 顧客, お客様, お客さま, 契約者, 購入者, 注文者, 被保険者, 予約者
employee: 社員, 従業員, 職員
employee id: 社員番号, 従業員番号, 職員番号, 社員コード
customer id: 顧客番号, 会員番号, お客様番号, 顧客コード, 学籍番号
applicant: 応募者, 申請者, 申込者, 候補者
person: 学生, 生徒, 会員, 乗客, 入居者, 宿泊者, 配偶者, 保護者, 受取人, 利用者, 本人, 世帯主
emergency contact: 緊急連絡先
user: ユーザー, ユーザ
username: ユーザー名, ユーザ名
doctor: 医師, 担当医, 主治医, 看護師
owner: 担当, 担当者, 責任者, 上司, 著者, 作成者, 弁護士, 差出人, 代表者
product: 商品, 製品, 品, 品目, ブランド, 機器, 書籍
company: 会社, 企業, 法人, 店舗, 店, 病院, 学校, 銀行, 金融機関, 取引先, 施設, 建物, 駅
department: 部署, 部門, 診療科
project: プロジェクト, 案件, タスク, イベント, サービス, アプリ, プラン, 項目
file: ファイル
server: サーバー, サーバ, ホスト, ドメイン, システム
subject: 件名, 題名
type: 種別, 種類, 区分, タイプ, 形式, 方法, 形態, 署名
status: 状態, ステータス, 有無, フラグ
count: 件数, 人数, 回数, 文字数, 桁数
range: 範囲, レンジ
rule: ルール, ポリシー, 規程, 有効期限
average: 平均, 最低, 最高, 想定, サンプル
gender: 性別, 年齢, 国籍
website: ホームページ, 営業時間
industry: 業種
created: 作成, 更新
price: 価格, 単価, 値段
quantity: 数量, 在庫
number: 番号
date: 日, 日付, 日時, 年月日
amount: 金額
value: 値
description: 説明, 内容
-: の, 情報, カナ, かな, 漢字, ローマ字
""",
    cues="""
phone_number: 電話, 携帯, 連絡先
date_of_birth: 生年月日, 誕生日
national_id: マイナンバー, 個人番号
passport_number: パスポート, 旅券番号
account_number: 口座番号
health_identifier: 保険証, カルテ番号
address: 住所, 自宅は
""",
)
